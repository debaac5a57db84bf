//! Variables of the enclosing procedure, seen from a worker.

use testkit::Build;

use crate::harness::debug;

#[test]
fn a_procedures_threadprivate_variables_are_the_workers_own() {
    let program = Build::new("omp_lasting.f90").openmp().compile();
    debug(&program, "break @inside if member == 201 \n run \n print $_thread \n print saved \n up \n print saved")
        .has("$1 = 2 \n $2 = 101 \n $3 = 100");
}

#[test]
fn a_watchpoint_on_the_openers_variable_outlasts_the_region() {
    let program = Build::new("omp_lasting.f90").openmp().compile();
    debug(&program, "tbreak @inside if $_thread == 2 \n run \n watch later \n continue")
        .has("Old value = 0 \n New value = 9");
}

#[test]
fn a_shared_string_has_the_openers_length() {
    let program = Build::new("omp_lasting.f90").openmp().compile();
    debug(&program, "tbreak @greeting if $_thread == 2 \n run \n print name").has("$1 = 'hello'");
}
