# Sourced by the scripts: builds semspace, and makes a virtual environment with the peers in it.
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
target=${CARGO_TARGET_DIR:-$root/target}
venv=$target/venv

cargo build --release --locked --manifest-path "$root/Cargo.toml" >&2
[ -x "$venv/bin/pip" ] || python3 -m venv "$venv"
"$venv/bin/pip" install --quiet --requirement "$root/scripts/requirements.txt" >&2

export PATH=$venv/bin:$target/release:$PATH
export PYTHONPATH=$root/scripts
