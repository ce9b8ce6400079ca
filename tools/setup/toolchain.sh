# Sourced by ./tilecheck, tests/run and .ci/run, with $root set to the checkout.
# Progress goes to standard error, so that a report on standard output stays whole.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/tilecheck
toolchain=$cache/toolchain-$(sha256sum <"$root/environment.yml" | cut -c1-12)
build=$root/build
configure_options=()

say() { echo "tilecheck: $*" >&2; }
fail() { say "error: $*"; exit 2; }

# Prints the path of a conda client, fetching micromamba if there is none.
conda_client() {
  command -v micromamba || command -v mamba || command -v conda && return
  local client=$cache/micromamba
  local url=https://github.com/mamba-org/micromamba-releases/releases/download/2.3.2-0/micromamba-linux-64
  local checksum=ffc3cb8d52d4d6b354bdbb979c407719c485392b74e462cbd50811aa88e58f85
  if [ ! -x "$client" ]; then
    say "downloading micromamba"
    curl --fail --location --progress-bar --output "$client.part" "$url" ||
      fail "could not download $url with curl; put micromamba, mamba or conda on PATH"
    if [ "$(sha256sum <"$client.part" | cut -c1-64)" != $checksum ]; then
      rm -f "$client.part"
      fail "the download of $url does not have the SHA-256 $checksum, so it was not run"
    fi
    chmod +x "$client.part" && mv "$client.part" "$client"
  fi
  echo "$client"
}

# create_environment FOLDER FILE DESCRIPTION
create_environment() (
  [ "$(uname -sm)" = "Linux x86_64" ] || fail "the pinned toolchain is for Linux on x86-64; see docs/building.md"
  mkdir -p "$cache" && exec 9>"$cache/lock" && flock 9 || fail "cannot write to $cache"
  [ ! -e "$1/ready" ] || exit 0
  client=$(conda_client) || exit
  say "creating $3 in $1, once"
  rm -rf "$1"
  export MAMBA_ROOT_PREFIX=${MAMBA_ROOT_PREFIX:-$cache/mamba} CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true
  "$client" env create --prefix "$1" --file "$2" >&2 || fail "$client could not create $3"
  touch "$1/ready"
)

# Puts the toolchain first on PATH and hides the machine's own CUDA and compiler settings.
enter_toolchain() {
  [ -e "$toolchain/ready" ] || create_environment "$toolchain" "$root/environment.yml" "the toolchain (about 4 GB)" || exit
  export PATH=$toolchain/bin:$PATH CCACHE_DIR=${CCACHE_DIR:-$cache/ccache} CCACHE_BASEDIR=$root CCACHE_NOHASHDIR=1
  unset CUDA_HOME CUDA_PATH CPATH CPLUS_INCLUDE_PATH LIBRARY_PATH LD_LIBRARY_PATH CFLAGS CXXFLAGS CPPFLAGS LDFLAGS
  unset PYTHONHOME PYTHONPATH
}

# enter_environment NAME FILE DESCRIPTION puts a further environment first on PATH.
enter_environment() {
  local folder=$cache/$1-$(sha256sum <"$2" | cut -c1-12)
  [ -e "$folder/ready" ] || create_environment "$folder" "$2" "$3" || exit
  export PATH=$folder/bin:$PATH
}

# Adds Python and the other programs that only the tests use.
enter_test_tools() {
  enter_toolchain
  enter_environment test-tools "$root/tests/environment.yml" "the tests' tools"
}

# Builds the given targets in build/.
build_targets() (
  enter_toolchain
  mkdir -p "$build" && exec 9>"$build/lock" && flock 9 || fail "cannot write to $build"
  if [ "$(cat "$build/configured-for" 2>/dev/null)" != "$toolchain $root" ]; then
    say "configuring"
    cmake --fresh -S "$root" -B "$build" -G Ninja --log-level=WARNING -DCMAKE_PREFIX_PATH="$toolchain" \
      -DCMAKE_C_COMPILER=clang -DCMAKE_CXX_COMPILER=clang++ -DCMAKE_CXX_COMPILER_LAUNCHER="$toolchain/bin/ccache" \
      -DCMAKE_LINKER_TYPE=LLD -DCUDAToolkit_ROOT="$toolchain" \
      -DCMAKE_LIBRARY_PATH="$toolchain/x86_64-conda-linux-gnu/sysroot/usr/lib64" "${configure_options[@]}" >&2 ||
      fail "CMake could not configure the build"
    echo "$toolchain $root" >"$build/configured-for"
  fi
  touch "$build/started"
  cmake --build "$build" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" --target "$@" >&2 || fail "the build failed"
  mv "$build/started" "$build/built"
)

# True when no source has changed since the last build: much quicker than asking Ninja.
up_to_date() {
  [ -e "$build/built" ] && [ -e "$toolchain/ready" ] && [ -x "$build/bin/tilecheck" ] &&
    [ -z "$(cd "$root" && find CMakeLists.txt environment.yml include lib sim tools/{cmake,tilecheck} -newer "$build/built" -print -quit)" ]
}
