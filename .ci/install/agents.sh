apt_install git ripgrep python3-venv systemd
npm ls --prefix test/agents >/dev/null 2>&1 || npm ci --prefix test/agents

# Aider has no release for Python 3.13 or later. Debian 12's own Python is 3.11.
if [ ! -x .cache/aider/bin/aider ]; then
  "${AIDER_PYTHON:-/usr/bin/python3}" -m venv .cache/aider
  .cache/aider/bin/pip install --quiet --no-compile aider-chat==0.86.2
fi
