//! The `wavebreak` binary as users drive it, on really compiled programs.

mod attaching;
mod basics;
mod checks;
mod cores;
mod debug_info;
mod device_openmp;
mod differential;
mod doctor;
mod editors;
mod gpu_control;
mod gpu_processes;
mod gpu_traps;
mod guidance;
mod harness;
mod lanes;
mod offload;
mod openmp;
mod openmp_libraries;
mod openmp_variables;
mod processes;
mod run_mode;
mod scripts;
mod stepping;
mod terminal;
mod threads;
mod values;
