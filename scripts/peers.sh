#!/bin/sh
# Installs PyTorch, NumPy, SciPy and MKL into the folder $1, where opmark and its build look.
set -eu
prefix=$(realpath -m "$1")
[ ! -e "$prefix/.complete" ] || exit 0

conda=$(command -v micromamba || command -v mamba || command -v conda || true)
rm -rf "$prefix"
if [ -n "$conda" ]; then
    "$conda" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge \
        python=3.12 pytorch-cpu=2.10 numpy scipy ml_dtypes mkl mkl-devel mkl-include pytest
else
    echo "Without micromamba or conda, pip installs PyTorch with CUDA, which takes several GB."
    "${PYTHON:-python3}" -m venv "$prefix"
    "$prefix/bin/python" -m pip install torch numpy scipy ml_dtypes pytest \
        'mkl-devel; platform_machine == "x86_64"'
fi
touch "$prefix/.complete"
