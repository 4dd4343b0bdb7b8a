#!/bin/sh
# environment.sh PYTHON FOLDER REQUIREMENTS: makes a virtual environment that holds those packages.
set -eu
[ -x "$2/bin/pip" ] || "$1" -m venv "$2"
echo "Installing whatever $2 lacks of $3"
"$2/bin/python" -m pip install --quiet --disable-pip-version-check -r "$3"
