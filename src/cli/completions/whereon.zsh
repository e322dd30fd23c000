#compdef whereon
# whereon itself says what may come next. Where it says nothing, zsh offers files.
_whereon() {
  local -a offers
  offers=(${(f)"$(${words[1]} complete "${(@)words[2,CURRENT]}" 2> /dev/null)"})
  offers=("${(@)offers/$'\t'/:}")
  if [[ -n $offers[1] ]]; then
    _describe whereon offers
  else
    compset -P '*='
    _files
  fi
}
if [[ $funcstack[1] == _whereon ]]; then _whereon; else compdef _whereon whereon; fi
