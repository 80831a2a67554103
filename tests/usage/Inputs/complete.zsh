# Types each argument and a tab into a shell that has ./_cotan, and prints the line that results.
zmodload zsh/zpty
zpty shell zsh -fi
zpty -w shell 'fpath=($PWD $fpath); autoload compinit; compinit -uD'
zpty -w shell 'show() { print -r "<<$BUFFER>""> "; BUFFER= }; zle -N show; bindkey "^T" show'
for line in "$@"; do
  zpty -wn shell "$line"$'\t\x14'
  zpty -r shell seen '*<<cotan*>> *'
  print -r -- "${seen##*<<}"
done
zpty -d shell
