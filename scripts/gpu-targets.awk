# Reads results files, and prints how opmark compares with the speed targets for an H100.
function add(target, rival_ns, id,    ratio) {
    if (!(rival_ns > 0))
        return
    ratio = rival_ns / ns[id, "opmark"]
    logs[target] += log(ratio)
    if (!count[target]++ || ratio < least[target]) {
        least[target] = ratio
        worst[target] = id
    }
}

# With `by_mean`, the geometric mean must reach the goal; otherwise every case must.
function show(target, what, goal, by_mean,    mean, verdict) {
    if (!count[target]) {
        printf "%s, target %.2f: not measured\n", what, goal
        return
    }
    mean = exp(logs[target] / count[target])
    verdict = (by_mean ? mean : least[target]) >= goal ? "met" : "MISSED"
    printf "%s, target %.2f: %s; geometric mean %.2f over %d, least %.2f (%s)\n", what, goal,
        verdict, mean, count[target], least[target], worst[target]
}

member("type") == "result" && member("status") == "ok" {
    id = member("case")
    ns[id, member("backend")] = number("median_ns")
    if (member("backend") == "opmark") {
        op[id] = member("op"); bytes[id] = number("bytes"); limit[id] = number("limit_ns")
    }
}

END {
    for (id in op) {
        is_large = bytes[id] >= 16e6
        if (is_large && op[id] == "transpose")
            add("transpose", limit[id], id)
        if (is_large && op[id] ~ /^(eq|ne|lt|le|gt|ge)$/)
            add("compare", limit[id], id)
        if (is_large && op[id] == "cumsum" && id ~ /shape=[0-9]+(\/|$)/)
            add("line", ns[id, "cub"], id)
        if (op[id] == "cumsum")
            add("cumsum", ns[id, "torch"], id)
        if (op[id] ~ /^random_(uniform|normal)$/)
            add(op[id], ns[id, "curand"], id)
    }
    show("transpose", "transposes from 16 MB, share of the device's copy", 0.9)
    show("compare", "comparisons from 16 MB, share of the device's copy", 0.9)
    show("line", "cumsum of one line from 16 MB, speed-up over CUB", 1)
    show("cumsum", "cumsum, speed-up over PyTorch", 2, 1)
    show("random_uniform", "uniform draws, speed-up over cuRAND", 1)
    show("random_normal", "normal draws, speed-up over cuRAND", 1)
}
