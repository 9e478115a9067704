#!/bin/sh
# Runs every linter, on a configured build/. `make lint` sets that up.
set -u
status=0
sources() { find backends examples include lib python tests tool -name "$1" | sort; }

{ sources '*.[ch]'; sources '*.cu*'; sources '*.cpp'; } | xargs clang-format --dry-run --Werror || status=1
linux_only='"/(proc|sys)/[a-z]+/|\b(prctl|madvise|malloc_trim|memfd_create|sched_[gs]et[a-z]+|process_vm_[a-z]+)\('
if grep -rnE "$linux_only" backends lib python/ext tool --include='*.[ch]' --exclude='system.[ch]' \
    --exclude=cgroup.c --exclude=identify.c; then
    echo "Calls that only Linux has belong in a file named system.c, cgroup.c or identify.c."
    status=1
fi
build/venv/bin/ruff check || status=1
build/venv/bin/ruff format --check || status=1
build/venv/bin/mypy || status=1
# Sources that the build leaves out, such as those of an absent peer, have no flags to check with.
for file in $(sources '*.c'); do
    ! grep -q "\"file\": \".*/$file\"" build/compile_commands.json || echo "$file"
done | xargs -P "$(nproc)" -n 4 clang-tidy -p build --quiet >build/clang-tidy.log 2>&1 || status=1
# clang cannot read nvcc's flags, so it checks the CUDA sources as the emulator compiles them.
{ sources '*.cu' | grep -Ev '/(cub|curand).cu'; sources '*.cpp'; } |
    xargs -P "$(nproc)" -I{} clang-tidy --quiet {} -- -xc++ -std=c++17 -DOPMARK_VERSION='""' \
        -Itests/cuda/emulator -Iinclude -Ilib -Itool -Ibackends -Ibackends/modules \
        >>build/clang-tidy.log 2>&1 || status=1
grep -v 'warnings\? generated' build/clang-tidy.log
exit $status
