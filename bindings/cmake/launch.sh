# launch.sh COTAN cc|c++ COMPILER ARGS...: runs cotan in place of the compiler that CMake chose.
cotan=$1 language=$2
shift 3
exec "$cotan" "$language" "$@"
