# Reads a list of case ids, then a results file. Prints each case in which the backend that `own`
# names is not ok or has no row, and then fails. An operator that it lacks is excused.
# Failed and missing peers go to the file that `peers` names.
FILENAME == ARGV[1] { ids[++count] = $0; next }

member("type") == "run" && match($0, "\"missing\":[{](" text ":" text ",?)+") {
    rest = substr($0, RSTART + 11, RLENGTH - 11)
    while (match(rest, text ":" text)) {
        pair = substr(rest, RSTART + 1, RLENGTH - 2)
        rest = substr(rest, RSTART + RLENGTH)
        sub(/":"/, " is missing: ", pair)
        print "peer " pair >>peers
    }
}

member("type") == "result" {
    backend = member("backend"); id = member("case"); status = member("status")
    finding = backend " is " status " on " id ": " member("reason")
    if (backend == own) {
        seen[id] = 1
        if (status != "ok" && $0 !~ /"lacks_operator":true/) { print finding; failed = 1 }
    } else if (status != "ok" && status != "unsupported") {
        print "peer " finding >>peers
    }
}

END {
    for (k = 1; k <= count; k++)
        if (!(ids[k] in seen) && ++absent <= 10)
            print own " has no row for " ids[k]
    if (absent > 10)
        print own " has no row for " absent - 10 " more cases"
    exit failed || absent || count == 0
}
