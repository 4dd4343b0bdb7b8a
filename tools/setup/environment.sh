#!/bin/sh
# environment.sh PYTHON FOLDER REQUIREMENTS: makes a virtual environment that holds those packages.
set -eu
quietly=$(dirname "$0")/quietly.sh
[ -x "$2/bin/pip" ] || "$quietly" venv "Making $2" "$1" -m venv "$2"
"$quietly" pip "Installing $3" "$2/bin/python" -m pip install --disable-pip-version-check -r "$3"
