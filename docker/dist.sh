#!/usr/bin/env bash
# Builds the release under dist/: a static binary, its archive with checksums,
# and the files of the container image. `make dist` runs it and sets its variables.
set -euo pipefail
cd "$(dirname "$0")/.."
umask 022

fail() {
  echo "make dist: $*" >&2
  exit 1
}

[[ $VERSION =~ ^[[:alnum:]][[:alnum:].+_-]*$ ]] || fail "VERSION must be one word, such as v1.2.0"
[[ -f $ROCKSDB_PREFIX/lib/librocksdb.a ]] || fail "$ROCKSDB_PREFIX/lib/librocksdb.a is missing"
[[ -f $LIBSTDCXX ]] || fail "$LIBSTDCXX is missing"
command -v dpkg-query >/dev/null || fail "this needs Debian or Ubuntu; elsewhere, build the Dockerfile's dist stage"

libraries=(libzstd-dev liblz4-dev libsnappy-dev zlib1g-dev libc6-dev)
missing=()
for package in g++ ca-certificates "${libraries[@]}"; do
  [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
done
((${#missing[@]} == 0)) || fail "packages are missing; run: apt-get install ${missing[*]}"

export CGO_ENABLED=1 CGO_CFLAGS="-O2 -I$ROCKSDB_PREFIX/include"
export CGO_CXXFLAGS=$CGO_CFLAGS
# An archive comes before those that it uses.
export CGO_LDFLAGS="$ROCKSDB_PREFIX/lib/librocksdb.a -lzstd -llz4 -lsnappy -lz $LIBSTDCXX -lm -pthread -static"

# notice prints a title and then the files that follow it.
notice() {
  printf '\n======== %s ========\n\n' "$1"
  cat "${@:2}"
}

notices() {
  local modules module dir files
  echo "Varo $VERSION contains the software below, each part under its own terms."
  notice RocksDB docker/rocksdb-notice.txt
  for package in "${libraries[@]}"; do
    notice "${package%-dev}" "/usr/share/doc/$package/copyright"
  done
  notice "libstdc++ and libgcc, under the GCC Runtime Library Exception" /usr/share/doc/libgcc-s1/copyright
  notice "GNU licences that the notices above refer to" /usr/share/common-licenses/{LGPL-2.1,GPL-3}
  notice "The web console" server/console/bundle/licenses.txt
  notice Go "$(go env GOROOT)/LICENSE"
  modules=$(go list -tags "$TAGS" -deps -f '{{with .Module}}{{if not .Main}}{{.Path}}@{{.Version}} {{.Dir}}{{end}}{{end}}' ./cmd/varo | sort -u)
  while read -r module dir; do
    mapfile -t files < <(find "$dir" -type f -regextype egrep -iregex '.*/((un)?licen[cs]e|copying|notice)[^/]*' ! -name '*.go' | sort)
    ((${#files[@]} > 0)) || fail "$module has no licence file"
    notice "$module" "${files[@]}"
  done <<<"$modules"
}

name=varo-$VERSION-linux-$(go env GOARCH)
rm -rf dist
mkdir -p "dist/$name"
notices >"dist/$name/THIRD_PARTY_NOTICES"
cp LICENSE README.md "dist/$name"
go build -trimpath -tags "$TAGS" -ldflags "-s -w -X main.version=$VERSION" -o "dist/$name/varo" ./cmd/varo

cd dist
tar --sort=name --owner=0 --group=0 --numeric-owner -czf "$name.tar.gz" "$name"
sha256sum "$name.tar.gz" "$name/varo" >SHA256SUMS

mkdir -p image/{usr/local/bin,usr/share/doc/varo,etc/ssl/certs} empty
mkdir -m 1777 image/tmp
ln "$name/varo" image/usr/local/bin
ln "$name"/{LICENSE,THIRD_PARTY_NOTICES} image/usr/share/doc/varo
# Not the system's bundle, which also holds any authority that was added locally.
cat /usr/share/ca-certificates/mozilla/*.crt >image/etc/ssl/certs/ca-certificates.crt

"$name/varo" version
echo "Wrote dist/$name.tar.gz"
