# Writes zsh's completion from the rows of help.awk.

function quoted(text) {
	gsub(/'/, "'\"'\"'", text)
	return "'" text "'"
}

function escaped(text) {
	gsub(/\[|\]|:/, "\\\\&", text)
	return text
}

function function_of(path) {
	gsub(/ /, "_", path)
	return "_" path
}

$1 == "usage" { paths[$2]; if ($6 ~ /CMD/) runs[$2] = 1 }
$1 == "command" { commands[$2] = commands[$2] "\n\t\t" quoted($3 ":" $6) }
$1 == "option" {
	action = $7 != "" ? "(" $7 ")" : $5 ~ /FILE|DIR|OUT|PATH|MAP/ ? "_files" : $5 ~ /^PID/ ? "_pids" : " "
	value = $5 == "" ? "" : ":" escaped($5) ":" action
	for (i = 3; i <= 4; i++)
		if ($i != "")
			options[$2] = options[$2] " \\\n\t\t" \
				quoted("*" $i ($5 == "" ? "" : i == 3 ? "=" : "+") "[" escaped($6) "]" value)
}

END {
	print "#compdef dwell\n# Completion of dwell for zsh, generated from its --help."
	for (path in paths) {
		name = function_of(path)
		printf "\n%s() {\n", name
		if (path in commands) {
			printf "\tlocal -a subcommands=(%s\n\t)\n", commands[path]
			print "\tif ((CURRENT == 2)); then\n\t\t_describe command subcommands"
			printf "\telif (($+functions[%s_$words[2]])); then\n", name
			printf "\t\tshift words\n\t\t((CURRENT--))\n\t\t%s_$words[1]\n\tfi\n", name
		} else {
			printf "\t_arguments -s -S%s \\\n\t\t%s\n", options[path],
				(path in runs) ? "'(-)1:command:_command_names -e' '*::argument:_normal'" : "'*:file:_files'"
		}
		print "}"
	}
	print "\n_dwell \"$@\""
}
