# The toolchain that ./tilecheck and tests/run create. Editing this file makes a new one.
name: tilecheck
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Compilers and build tools. nvcc drives GCC; Clang builds tilecheck itself.
  - gxx_linux-64=15.3.0
  - sysroot_linux-64=2.28
  - clangxx=22.1.0
  - clang-tools=22.1.0
  - lld=22.1.0
  - cmake=4.4.4
  - ninja=1.13.2
  - ccache=4.14
  # The analyzer's libraries, and what LLVM's CMake package looks for.
  - clangdev=22.1.0
  - llvmdev=22.1.0
  - libz3=5.1.0
  - libxml2-devel=2.15.4
  - zlib=1.3.2
  - zstd=1.5.7
  - lz4-c=1.10.0
  # The CUDA Toolkit.
  - cuda-version=13.0
  - cuda-nvcc=13.0.88
  - cuda-cudart-dev=13.0.96
  - cuda-driver-dev=13.0.96
  - cuda-cccl=13.0.85
  - cuda-cuobjdump=13.0.85
  - cuda-nvdisasm=13.0.85
  - cuda-nvrtc-dev=13.0.88
  - cuda-nvtx-dev=13.0.85
  - cuda-profiler-api=13.0.85
  - libcurand-dev=10.4.0.35
  # Everything else.
  - cli11=2.7.2
  - doctest=2.5.2
  - fmt=12.2.0
  - libhwy=1.4.0
  - nlohmann_json=3.12.0
  - tomlplusplus=3.3.0
  - xxhash=0.8.3
