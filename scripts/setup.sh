# Read by the other scripts, which set $root and $yes. It writes only to standard error and reads standard
# input only from a terminal, so that `scripts/start mcp` can serve an agent.

venv=${JUMPSEAT_VENV:-$root/.venv}

say() { printf '%s\n' "$*" >&2; }

agreed() {
    [ "$yes" = 1 ] && return 0
    [ -t 0 ] || return 1
    printf '%s [Y/n] ' "$1" >&2
    read -r answer || return 1
    case $answer in '' | y* | Y*) return 0 ;; *) return 1 ;; esac
}

# install_packages NAME...: fails if the person declines or there is no known package manager.
install_packages() {
    sudo=
    [ "$(id -u)" = 0 ] || sudo='sudo '
    if command -v apt-get >/dev/null; then
        install="${sudo}apt-get update -qq && ${sudo}env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends"
    elif command -v dnf >/dev/null; then
        install="${sudo}dnf install -y"
    elif command -v pacman >/dev/null; then
        install="${sudo}pacman -S --needed --noconfirm"
    elif command -v brew >/dev/null; then
        install="brew install"
    else
        say "Install these with your package manager: $*"
        return 1
    fi
    say "These system packages are missing: $*"
    if agreed "Install them?"; then
        sh -c "$install \"\$@\"" install "$@" </dev/null >&2
    else
        say "Going on without them. To install them, run this again with --yes."
        return 1
    fi
}

# install_test_packages [LIST]...: what `doctor` asks for, and on Debian what the tests and each LIST name.
install_test_packages() {
    missing=$("$venv/bin/jumpseat" doctor --packages </dev/null)
    if command -v dpkg-query >/dev/null; then
        for package in $(grep -hv '^#' "$root/tests/debian-packages.txt" "$@"); do
            [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing="$missing $package"
        done
        command -v npm >/dev/null || missing="$missing npm"
        command -v cargo >/dev/null || [ -x ~/.cargo/bin/rustup ] || missing="$missing cargo"
    fi
    # shellcheck disable=SC2086
    [ -z "$missing" ] || install_packages $missing
}

make_venv() {
    for python in "${JUMPSEAT_PYTHON:-python3}" python3.15 python3.14 python3.13 python3.12 python3.11; do
        "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null || continue
        # Debian ships Python without the part that makes environments.
        "$python" -c 'import ensurepip' 2>/dev/null || install_packages "$python-venv"
        "$python" -m venv --clear "$venv" >&2
        return
    done
    say "Jumpseat needs Python 3.11 or later. Install it, then run this again."
    exit 1
}

# install_project [EXTRA]: an editable install in .venv, repeated only when what it is made from changes.
# With an EXTRA it is for working on Jumpseat, and takes the locked versions.
install_project() {
    stamp="$venv/installed-${1:-app}"
    lock=/dev/null
    [ -z "${1:-}" ] || lock="$root/tests/locks/jumpseat.txt"
    wanted="$root $(cat "$root/pyproject.toml" "$lock" | cksum)"
    [ "$(cat "$stamp" 2>/dev/null)" = "$wanted" ] && [ -x "$venv/bin/python" ] && return
    say "Installing Jumpseat in $venv. This happens once, and can take a minute."
    "$venv/bin/python" -m pip --version >/dev/null 2>&1 || make_venv
    say "Fetching its dependencies..."
    set -- -q -c "$lock" -e "$root${1:+[$1]}"
    # uv is ten times as quick, but does not read pip's settings, so pip has the last word.
    {
        "$venv/bin/python" -m pip install -q -c "$lock" uv 2>/dev/null &&
            "$venv/bin/uv" pip install --compile-bytecode --python "$venv/bin/python" -b "$lock" "$@" ||
            "$venv/bin/python" -m pip install "$@"
    } </dev/null >&2
    # An editable install leaves this to the first start, which then seems slow.
    "$venv/bin/python" -m compileall -q "$root/tui" >&2 || true
    printf '%s\n' "$root $(cksum <"$root/pyproject.toml")" >"$venv/installed-app"
    printf '%s\n' "$wanted" >"$stamp"
}
