# whereon itself says what may come next. Where it says nothing, fish offers files.
function __whereon_offers
    set -l words (commandline --current-process --tokenize --cut-at-cursor)
    set -l current (commandline --current-token --cut-at-cursor)
    set -g __whereon_offered ($words[1] complete $words[2..] "$current" 2>/dev/null)
    set -q __whereon_offered[1]
end
complete --command whereon --condition __whereon_offers --no-files --arguments '$__whereon_offered'
