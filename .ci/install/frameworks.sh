for directory in test/frameworks test/frameworks/oldest; do
  npm ls --prefix "$directory" >/dev/null 2>&1 || npm ci --prefix "$directory" --ignore-scripts --no-audit --no-fund
done

venv=.cache/middleware-python
if ! cmp -s test/frameworks/requirements.txt "$venv/requirements.txt"; then
  python3 -c 'import ensurepip' 2>/dev/null || apt_install python3-venv
  python3 -m venv --clear "$venv"
  "$venv/bin/pip" install --quiet --requirement test/frameworks/requirements.txt
  cp test/frameworks/requirements.txt "$venv/"
fi
