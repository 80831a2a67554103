# models.sh EXAMPLES FOLDER: builds and runs the two examples on the models in the folder.
set -eu
cd "$2"
compile() { clang -std=c99 -O1 -Wall -Wextra -pedantic -Werror -I. -L. -Wl,-rpath,. "$@"; }
cotan build digits.pt2 --grad parameters -o .
compile "$1/digits/train.c" -ldigits -o train
./train "$1/digits/digits.csv" trained.safetensors
cotan build energy.pt2 --grad positions -o .
compile "$1/forces/dynamics.c" -lenergy -o dynamics
./dynamics
