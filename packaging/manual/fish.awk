# Writes fish's completion from the rows of help.awk.

function quoted(text) {
	gsub(/['\\]/, "\\\\&", text)
	return "'" text "'"
}

BEGIN {
	print "# Completion of dwell for fish, generated from its --help."
	print "function __dwell_words\n\techo dwell (commandline -opc)[2..] ''\nend"
	print "function __dwell_at\n\ttest (__dwell_words) = \"$argv \"\nend"
	print "function __dwell_in\n\tstring match -q -- \"$argv *\" (__dwell_words)"
	print "\tand not contains -- -- (commandline -opc)\nend"
	print "complete -c dwell -n 'test (commandline -opc)[-1] = --' -a '(__fish_complete_command)'"
}

$1 == "command" { print "complete -c dwell -f -n '__dwell_at " $2 "' -a " $3 " -d " quoted($6) }
$1 == "option" {
	line = "complete -c dwell -n '__dwell_in " $2 "'"
	if ($3 != "")
		line = line " -l " substr($3, 3)
	if ($4 != "")
		line = line " -s " quoted(substr($4, 2))
	if ($7 != "")
		line = line " -x -a " quoted($7)
	else if ($5 ~ /^PID/)
		line = line " -x -a '(__fish_complete_pids)'"
	else if ($5 != "")
		line = line ($5 ~ /FILE|DIR|OUT|PATH|MAP/ ? " -r" : " -x")
	print line " -d " quoted($6)
}
