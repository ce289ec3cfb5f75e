# shellcheck shell=bash
# Builds the libraries that a self-contained onnx2ir is linked with, from Debian's source packages, in build-portable/.
# Source this file after common.sh.

portable=$PWD/build-portable

# With package lists of its own, apt needs no root and leaves the system as it is.
fetch_sources() (
  [[ -d $portable/sources ]] && return
  mkdir -p "$portable/apt/"{lists/partial,cache,parts,unpacked}
  cd "$portable/apt" || exit
  # shellcheck disable=SC2016
  apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) $(COMPONENT)' 'Origin: Debian' 'Component: main' |
    sort --unique >sources.list
  options=(-qq -o "APT::Sandbox::User=$(id -un)" -o "Dir::State::Lists=$PWD/lists" -o "Dir::Cache=$PWD/cache"
    -o "Dir::Etc::SourceList=$PWD/sources.list" -o "Dir::Etc::SourceParts=$PWD/parts")
  apt-get "${options[@]}" update
  cd unpacked || exit
  apt-get "${options[@]}" source fmtlib pugixml protobuf mimalloc >/dev/null
  mv "$PWD" "$portable/sources"
)

install_old_glibc_compiler() {
  local compiler=$portable/compiler
  [[ -d $compiler ]] || micromamba create --yes --quiet --prefix "$compiler" --channel conda-forge gxx_linux-64=12 sysroot_linux-64=2.28
  # It would record its own folder in every program.
  sed -i 's/%{!static:-rpath [^}]*}//' "$compiler"/lib/gcc/*/*/specs
}

# Usage: build_library linux|windows SOURCE TARGET [CMAKE FLAG...]
build_library() {
  cmake -S "$portable/sources/$2"-*/ -B "$portable/$1/$2" -G Ninja --toolchain "$PWD/cmake/toolchains/$1.cmake" \
    -DCMAKE_BUILD_TYPE=Release -DCMAKE_INSTALL_PREFIX="$portable/$1/libraries" -DCMAKE_INSTALL_LIBDIR=lib \
    -DCMAKE_POSITION_INDEPENDENT_CODE=ON -DCMAKE_CXX_FLAGS=-ffunction-sections -DBUILD_SHARED_LIBS=OFF "${@:4}" \
    -Wno-dev --log-level=ERROR >/dev/null
  cmake --build "$portable/$1/$2" --target "$3" >/dev/null
}

# Usage: build_libraries linux|windows
build_libraries() {
  local prefix=$portable/$1/libraries
  [[ -f $prefix/complete ]] && return
  install_packages dpkg-dev
  fetch_sources
  build_library "$1" fmtlib install -DFMT_TEST=OFF -DFMT_DOC=OFF
  build_library "$1" pugixml install
  build_library "$1" protobuf libprotobuf-lite -Dprotobuf_BUILD_TESTS=OFF -Dprotobuf_WITH_ZLIB=OFF
  # CMake's module for protobuf looks for the full library too, which is never linked.
  cp "$portable/$1/protobuf/libprotobuf-lite.a" "$prefix/lib/"
  cp "$portable/$1/protobuf/libprotobuf-lite.a" "$prefix/lib/libprotobuf.a"
  if [[ $1 == linux ]]; then
    build_library "$1" mimalloc mimalloc-static -DMI_BUILD_TESTS=OFF
    cp "$portable/$1/mimalloc/libmimalloc.a" "$prefix/lib/"
    cp "$portable"/sources/mimalloc-*/include/mimalloc.h "$prefix/include/"
  fi
  # The rest are headers alone.
  dpkg --listfiles libcli11-dev libeigen3-dev nlohmann-json3-dev | sed -n 's#^/usr/##p' | grep -v '^share/doc' |
    tar --create --no-recursion --directory /usr --files-from - | tar --extract --directory "$prefix"
  cp --recursive /usr/include/google "$prefix/include/"
  install -D /usr/include/onnx/onnx.proto "$prefix/include/onnx/onnx.proto"
  touch "$prefix/complete"
}

# Prints the licences of what is linked in, as Debian records them, with the common ones that those refer to.
print_notices() {
  local package licence
  echo "onnx2ir holds parts of these libraries. Eigen's source is at https://gitlab.com/libeigen/eigen, and is unchanged."
  for package in libfmt-dev libpugixml-dev libprotobuf-dev libonnx-dev libcli11-dev libeigen3-dev nlohmann-json3-dev "$@"; do
    printf '\n======== %s ========\n\n' "$package"
    cat "/usr/share/doc/$package/copyright"
  done
  for licence in Apache-2.0 MPL-2.0 GPL-3; do
    printf '\n======== %s ========\n\n' "$licence"
    cat "/usr/share/common-licenses/$licence"
  done
}
