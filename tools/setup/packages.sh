#!/bin/sh
# Installs whichever Debian packages of the named groups are missing.
set -eu

packages_of() {
  case $1 in
  build) echo build-essential cmake ninja-build libmlir-22-dev mlir-22-tools llvm-22-dev \
    libdlpack-dev libvulkan-dev ;;
  python) echo python3-dev python3-numpy python3-venv ;;
  test) echo llvm-22-tools python3-dev python3-numpy mesa-vulkan-drivers vulkan-validationlayers spirv-tools \
    pkg-config git file valgrind qemu-user gcc-aarch64-linux-gnu libc6-dev-arm64-cross ;;
  cache) echo ccache ;;
  lint) echo clang-format-22 clang-tidy-22 shellcheck ;;
  *) echo "unknown group of packages: $1" >&2 && return 2 ;;
  esac
}

if ! command -v apt-get >/dev/null; then
  echo "This is not Debian. Install MLIR 22 and set MLIR_DIR: see docs/embedding.md." >&2
  exit 1
fi

missing=
for group in "$@"; do
  packages=$(packages_of "$group")
  for package in $packages; do
    # A package that another provides, as gcc provides the host's own cross compiler, is there.
    dpkg-query -W -f '${db:Status-Status} , ${Package}, ${Provides} \n' |
      grep -q "^installed .*, ${package}[, ]" || missing="$missing $package"
  done
done
[ -n "$missing" ] || exit 0

as_root=
[ "$(id -u)" = 0 ] || as_root=sudo
echo "These packages are missing, and will be installed${as_root:+ with sudo}:$missing" | fold -s -w 100
# Any password is asked for now, before a line of progress could write over the prompt.
$as_root true
quietly=$(dirname "$0")/quietly.sh
update_lists() { "$quietly" apt-update "Updating the package lists" ${as_root:+"$as_root"} apt-get update; }
update_lists

# Debian 12 has MLIR 22 only among its security updates, which a minimal system does not list.
if ! apt-cache show libmlir-22-dev >/dev/null 2>&1; then
  # shellcheck disable=SC2016 # apt expands these
  line=$(apt-get indextargets --format 'deb $(REPO_URI)-security $(CODENAME)-security main' \
    'Label: Debian' 'Created-By: Packages' | sed -n '1s,/-security,-security,p')
  if [ -z "$line" ] || apt-get indextargets 'Label: Debian-Security' | grep -q .; then
    echo "No package source here has MLIR 22. Install it and set MLIR_DIR: see docs/embedding.md." >&2
    exit 1
  fi
  echo "Adding Debian's security updates, as /etc/apt/sources.list.d/debian-security.list"
  echo "$line" | $as_root tee /etc/apt/sources.list.d/debian-security.list
  update_lists
fi
# shellcheck disable=SC2086 # one word for each package
"$quietly" apt-install "Installing the packages" \
  $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends $missing
