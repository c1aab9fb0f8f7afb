# Put before each sh block of the docs, so that testing them neither builds again nor runs the tests again.
#
#   cargo run [FLAGS] -- ARGUMENTS    the installed mbefit, with ARGUMENTS
#   cargo test|build|fmt|clippy|doc   nothing: .ci/run builds, lints and tests
#   .ci/run, .ci/installs             nothing
#   cargo install, pip install        nothing: .ci/installs does each for real
#   maturin build                     nothing: the wheel under test came from it
#
# Any other use of these programs fails.

cargo() {
    local flags=()
    while [ $# -gt 0 ] && [ "$1" != -- ]; do
        flags+=("$1")
        shift
    done
    case "${flags[0]}" in
    run) mbefit "${@:2}" ;;
    test | build | install | fmt | clippy | doc) ;;
    *) no_stand_in cargo "${flags[@]}" ;;
    esac
}

pip() { [ "$1" = install ] || no_stand_in pip "$@"; }

maturin() { [ "$1" = build ] || no_stand_in maturin "$@"; }

no_stand_in() {
    echo "python/tests/stand_ins.sh has no stand-in for: $*" >&2
    return 1
}

