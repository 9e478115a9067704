# Reads members of the JSON object on the current line, for a machine that may have no Python.
BEGIN { text = "\"([^\"\\\\]|\\\\.)*\"" }

function member(key) {
    if (!match($0, "\"" key "\":" text))
        return ""
    return substr($0, RSTART + length(key) + 4, RLENGTH - length(key) - 5)
}

# 0 if there is none.
function number(key) {
    if (!match($0, "\"" key "\":[-+.0-9eE]+"))
        return 0
    return substr($0, RSTART + length(key) + 3, RLENGTH - length(key) - 3) + 0
}
