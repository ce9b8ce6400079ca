# What only tests/frameworks/run needs: PyTorch's CUDA build, Triton, CuPy and a CUDA 12 toolkit.
name: tilecheck-frameworks
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.13
  - pytorch=2.10.0=cuda129_mkl*
  - triton=3.6.0
  - cupy=13.4.1
  - numpy=2.4
  - cuda-version=12.9
  - cuda-nvcc=12.9.86
  - cuda-nvrtc-dev
  - libcublas-dev
  - ninja
  - pytest=9.1.1
  - pytest-xdist=3.8.0
  - pytest-timeout=2.4.0
