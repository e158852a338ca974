# Turns the --help of the command `path` into rows: kind, path, name, short, value, text, choices.
# The kinds are usage, about, command, group, option, and text for what follows those.
# Where the usage has the word COMMAND, the first lines like "  name  Its job" are its commands.

function row(kind, name, short, value, text, choices) {
	print kind, path, name, short, value, text, choices
}

# The words of a description that ends "a, b or c", leaving aside what is in brackets.
function listed(text) {
	gsub(/ \([^)]*\)/, "", text)
	sub(/.*: /, "", text)
	if (text !~ /^([a-z-]+, )+[a-z-]+ or [a-z-]+$/)
		return ""
	gsub(/,| or /, " ", text)
	gsub(/ +/, " ", text)
	return text
}

function option(line,    text, short, value) {
	sub(/^ +/, "", line)
	if (match(line, /  +/)) {
		text = substr(line, RSTART + RLENGTH)
		line = substr(line, 1, RSTART - 1)
	}
	if (line !~ /^--/) {
		short = substr(line, 1, 2)
		line = substr(line, line ~ /^-., / ? 5 : 3)
	}
	if (match(line, /[= ]/)) {
		value = substr(line, RSTART + 1)
		line = substr(line, 1, RSTART - 1)
	}
	row("option", line, short, value, text, value == "" ? "" : listed(text))
}

BEGIN { OFS = "\037"; part = "about" }

part == "about" && sub(/^(Usage:|  or:) +/, "") {
	has_commands = has_commands || /COMMAND/
	row("usage", "", "", "", $0)
	next
}
/^Examples:/ { has_commands = 0 }
has_commands && /^  [a-z][a-z-]* +[A-Z]/ {
	name = $1
	sub(/^ +[^ ]+ +/, "")
	row("command", name, "", "", $0)
	next
}
has_commands && /^Commands:/ { next }
part == "about" && /^$/ { part = "options"; next }
part == "options" && /^(  -[^ -]|      --)/ { option($0); next }
part == "options" && sub(/^ /, "") { if (/[^ ]/) row("group", "", "", "", $0); next }
part == "options" && /^$/ { row("group", "", "", "", ""); next }
part == "options" { part = "text" }
{ row(part, "", "", "", $0) }
