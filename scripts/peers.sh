#!/bin/sh
# Installs frameworks under the folder $1, where opmark and its build look, each in an environment
# of its own. The other arguments name them: torch (with SciPy, MKL and ONNX Runtime), jax,
# tensorflow and mxnet.
set -eu
folder=$(realpath -m "$1")
shift
conda=$(command -v micromamba || command -v mamba || command -v conda || true)
recipe=$(cksum <"$0") # an environment from another version of this script is made again

with_conda() {
    "$conda" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@"
}

with_pip() {
    [ -e "$prefix/bin/python" ] || "${PYTHON:-python3}" -m venv "$prefix"
    "$prefix/bin/python" -m pip install --quiet --disable-pip-version-check --no-compile "$@"
}

install_torch() {
    if [ -n "$conda" ]; then
        with_conda python=3.12 pytorch-cpu=2.10 numpy scipy ml_dtypes mkl mkl-devel mkl-include pip
    else
        echo "Without micromamba or conda, pip installs PyTorch with CUDA, which takes several GB."
        with_pip torch numpy scipy ml_dtypes 'mkl-devel; platform_machine == "x86_64"'
    fi
    # ONNX Runtime needs PyTorch beside it to export a module.
    with_pip onnxruntime onnx onnxscript cloudpickle
    with_pip transformers # for examples/bert.py
}

install_jax() {
    with_pip jax
}

install_tensorflow() {
    with_pip 'tensorflow-cpu; platform_machine == "x86_64"' \
        'tensorflow; platform_machine != "x86_64"'
}

# MXNet's last release needs a NumPy that has no wheels beyond Python 3.11.
install_mxnet() {
    if [ -n "$conda" ]; then
        with_conda python=3.11 pip
    elif ! "${PYTHON:-python3}" -c 'import sys; sys.exit(sys.version_info >= (3, 12))'; then
        echo "MXNet is left out: it needs Python 3.11 or older, or conda to install one."
        return
    fi
    with_pip mxnet==1.9.1 'numpy<1.24'
}

for name in "$@"; do
    prefix=$folder/$name
    case $name in
    torch | jax | tensorflow | mxnet) ;;
    *) echo "There is no peer '$name'; there are torch, jax, tensorflow and mxnet." >&2 && exit 1 ;;
    esac
    ! grep -qs "$recipe" "$prefix/.complete" || continue
    echo "Installing $name into $prefix"
    rm -rf "$prefix"
    "install_$name"
    [ ! -d "$prefix" ] || echo "$recipe" >"$prefix/.complete"
done
