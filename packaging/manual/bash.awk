# Writes bash's completion from the rows of help.awk.

$1 == "usage" { paths[$2]; if ($6 ~ /CMD/) runs[$2] = 1 }
$1 == "command" { commands[$2] = commands[$2] " " $3 }
$1 == "option" {
	options[$2] = options[$2] " " ($3 == "" ? $4 : $3)
	for (i = 3; i <= 4; i++)
		if ($5 != "" && $i != "")
			values[$2] = values[$2] " [" $i "]='" $7 "'"
}

END {
	print "# Completion of dwell for bash, generated from its --help."
	print "_dwell_describe() {\n\tcase $1 in"
	for (path in paths)
		printf "\t'%s') commands='%s' options='%s' runs=%s values=(%s) ;;\n", path,
			commands[path], (path == "dwell" ? "--help --version" : options[path]),
			runs[path], values[path]
	print "\tesac\n}\n"
	print "_dwell() {"
	print "\tlocal path=dwell commands options runs word option ended i current=$2"
	print "\tlocal -A values"
	print "\t_dwell_describe dwell"
	print "\tfor ((i = 1; i < COMP_CWORD; i++)); do"
	print "\t\tword=${COMP_WORDS[i]}"
	print "\t\tif [[ $word == = ]]; then continue"
	print "\t\telif [[ $option ]]; then option="
	print "\t\telif [[ $commands && \"$commands \" == *\" $word \"* ]]; then"
	print "\t\t\t_dwell_describe \"${path:+$path }$word\"; path+=\" $word\""
	print "\t\telif [[ $word == -- ]]; then ended=1"
	print "\t\telif [[ $word == -* && ! $ended ]]; then option=${values[$word]+$word}"
	print "\t\telif [[ $runs ]]; then return"
	print "\t\tfi"
	print "\tdone"
	print "\tif [[ $option ]]; then"
	print "\t\tlocal before=${current%\"${current##*,}\"}"
	print "\t\tmapfile -t COMPREPLY < <(compgen -P \"$before\" -W \"${values[$option]}\" -- \"${current##*,}\")"
	print "\telif [[ $current == -* && ! $ended ]]; then"
	print "\t\tmapfile -t COMPREPLY < <(compgen -W \"$options\" -- \"$current\")"
	print "\telif [[ $runs && $current != */* ]]; then"
	print "\t\tmapfile -t COMPREPLY < <(compgen -c -- \"$current\")"
	print "\telse"
	print "\t\tmapfile -t COMPREPLY < <(compgen -W \"$commands\" -- \"$current\")"
	print "\tfi"
	print "}"
	print "complete -o default -F _dwell dwell"
}
