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

# The plain program comes before the command of the Python package.
export PATH=$target/$profile:$venv/bin:$PATH VIRTUAL_ENV=$venv
export PYTHONPATH=$root/scripts
