# Sourced by the scripts: builds semspace, and makes a virtual environment with the peers in it.
# With the argument `tested`, it takes the program that `cargo test` has built instead.
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
target=${CARGO_TARGET_DIR:-$root/target}
venv=$target/venv

if [ "${1:-}" = tested ]; then
    profile=debug
else
    profile=release
    cargo build --release --locked --manifest-path "$root/Cargo.toml" >&2
fi
[ -x "$venv/bin/pip" ] || python3 -m venv "$venv"
"$venv/bin/pip" install --quiet --requirement "$root/scripts/requirements.txt" >&2

export PATH=$venv/bin:$target/$profile:$PATH
export PYTHONPATH=$root/scripts

# Puts the Python package into the environment, and its command before the plain program.
install_package() {
    (cd "$root" && VIRTUAL_ENV=$venv maturin develop --quiet --profile "${profile/debug/dev}") >&2
}
