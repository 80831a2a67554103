# use.sh PREFIX MODELS: with the cotan that is installed there, builds and runs gradients and a model.
set -eu
here=$(cd "$(dirname "$0")" && pwd) models=$2
PATH=$1/bin:/usr/bin:/bin
[ "$(command -v cotan)" = "$1/bin/cotan" ]

cotan-cc -O2 "$here/project/gradient.c" "$here/project/cube.c" -o gradient
./gradient | grep -x 'slope 12'
cotan build "$models/tied.pt2" --grad x -o tied
cotan run tied --input 1,2 | grep -Fx 'grad.x: f32[2] -2 -4'
cotan run "$here/project/cube.c" --entry cube --grad x --input 2 | grep -x 12
