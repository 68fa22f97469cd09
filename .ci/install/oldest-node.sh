# The oldest Node 26 that conda-forge has. Only `node` is linked, so the environment's other programs stay off PATH.
version=26.1.0
prefix="$PWD/.cache/oldest-node"
if [ "$("$prefix/bin/node" --version 2>/dev/null)" != "v$version" ]; then
  command -v micromamba >/dev/null || { echo 'Install micromamba, which provides the oldest Node 26.' >&2; exit 1; }
  rm -rf "$prefix"
  micromamba create --yes --quiet --prefix "$prefix/environment" --override-channels --channel conda-forge "nodejs=$version"
  mkdir "$prefix/bin"
  ln -s ../environment/bin/node "$prefix/bin/node"
fi
