# shellcheck shell=sh disable=SC1091
# Gives every user `workon`. The wrapper is not written for a plain sh.
if [ -n "${BASH_VERSION-}" ]; then
    . /usr/share/virtualenvwrapper/virtualenvwrapper_lazy.sh
fi
