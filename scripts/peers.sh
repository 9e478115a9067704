#!/bin/sh
# Installs frameworks under the folder $1, where opmark and its build look, each in an environment
# of its own. The other arguments name them: torch (with SciPy, MKL and ONNX Runtime), jax,
# tensorflow, mxnet, opencv and ducc. With PORTABLE_DUCC=1, ducc is its published wheel.
set -eu
folder=$(realpath -m "$1")
shift
conda=$(command -v micromamba || command -v mamba || command -v conda || true)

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

install_opencv() {
    with_pip opencv-python-headless
}

# ducc is fastest when it is compiled for this CPU, which takes about eight minutes of one core.
install_ducc() {
    if [ -n "${PORTABLE_DUCC:-}" ]; then
        with_pip ducc0
    else
        with_pip --no-binary ducc0 ducc0
    fi
}

known="torch jax tensorflow mxnet opencv ducc"
for name in "$@"; do
    prefix=$folder/$name
    case " $known " in
    *" $name "*) ;;
    *) echo "There is no peer '$name'; the peers are: $known." >&2 && exit 1 ;;
    esac
    # An environment from another version of this script is made again.
    recipe=$(cksum <"$0")
    [ "$name" != ducc ] || recipe="$recipe portable=${PORTABLE_DUCC:-no}"
    ! grep -qs "$recipe" "$prefix/.complete" || continue
    echo "Installing $name into $prefix"
    rm -rf "$prefix"
    "install_$name"
    [ ! -d "$prefix" ] || echo "$recipe" >"$prefix/.complete"
done
