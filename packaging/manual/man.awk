# Writes out/man1/NAME.1 for each command in the rows of help.awk.

function roff(text) {
	gsub(/\\/, "&e", text)
	gsub(/-/, "\\-", text)
	gsub(/'/, "\\(aq", text)
	gsub(/`/, "\\(ga", text)
	gsub(/~/, "\\(ti", text)
	return "\\&" text
}

function page_of(path) {
	gsub(/ /, "-", path)
	return path
}

function add(section, text) { body[$2, section] = body[$2, section] text "\n" }

function section(path, title) {
	if (body[path, title] != "")
		printf ".SH %s\n%s", title, body[path, title] > file
}

BEGIN { job["dwell"] = "Wall-clock profiler" }

$1 == "usage" {
	paths[$2]
	add("SYNOPSIS", "\\fB" roff($2) "\\fR" roff(substr($6, length($2) + 1)) "\n.br")
}
$1 == "about" { add("DESCRIPTION", roff($6)) }
$1 == "command" {
	job[$2 " " $3] = $6
	parent[$2 " " $3] = $2
	add("COMMANDS", ".TP\n.BR " roff(page_of($2 " " $3)) " (1)\n" roff($6))
}
$1 == "group" {
	sub(/:$/, "", $6)
	heading = $6 == "" && has_heading[$2] ? "Other" : $6
}
$1 == "option" {
	if (heading != "")
		add("OPTIONS", ".SS " roff(heading))
	has_heading[$2] = has_heading[$2] || heading != ""
	heading = ""
	names = $4 ($4 != "" && $3 != "" ? ", " : "") $3
	value = $5 == "" ? "" : ($3 == "" ? " " : "=") "\\fI" roff($5) "\\fR"
	add("OPTIONS", ".TP\n\\fB" roff(names) "\\fR" value "\n" roff($6))
}
$1 == "text" {
	heading = ""
	if ($6 ~ /^[A-Z][a-z ]*:$/)
		add("rest", ".SH " toupper(substr($6, 1, length($6) - 1)))
	else if ($6 == "")
		add("rest", ".PP")
	else if (body[$2, "rest"] == "")
		add("rest", ".SH NOTES\n" roff($6))
	else if (sub(/^  /, "", $6))
		add("rest", ".EX\n" roff($6) "\n.EE")
	else
		add("rest", roff($6))
}

END {
	for (path in paths) {
		file = out "/man1/" page_of(path) ".1"
		printf ".TH %s 1 \"\" \"%s\" \"User Commands\"\n.nh\n.ad l\n", toupper(page_of(path)),
			version > file
		printf ".SH NAME\n%s \\- %s\n", page_of(path),
			roff(tolower(substr(job[path], 1, 1)) substr(job[path], 2)) > file
		section(path, "SYNOPSIS")
		section(path, "DESCRIPTION")
		section(path, "COMMANDS")
		section(path, "OPTIONS")
		rest = body[path, "rest"]
		gsub(/\.EE\n\.EX\n/, "", rest)
		gsub(/\.PP\n\.SH/, ".SH", rest)
		printf "%s.SH SEE ALSO\n", rest > file
		if (path in parent)
			printf ".BR %s (1).\n", page_of(parent[path]) > file
		print "The full manual is in \\fIshare/doc/dwell\\fR, where dwell is installed." > file
		close(file)
	}
}
