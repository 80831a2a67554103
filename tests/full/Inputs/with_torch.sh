#!/bin/sh
# with_torch.sh PYTHON FOLDER COMMAND...: runs the command where `python` is that one, and finds the
# package cotan. FOLDER gets the wrapper; a link would lose a virtual environment.
set -eu
mkdir -p "$2"
cat > "$2/python" <<'END'
#!/bin/sh
exec "$TORCH_PYTHON" -B "$@"
END
chmod +x "$2/python"
PYTHONPATH=$(dirname "$0")/../../../bindings/python
export TORCH_PYTHON="$1" PATH="$2:$PATH" PYTHONPATH
shift 2
exec "$@"
