//! The rest of HSA, which a program may link to. Each function says that it is missing, and fails.

use hsa_wire::Status;

use crate::abi::say;

fn refuse(function: &str) -> Status {
    say(format_args!("the simulated GPU does not implement {function}"));
    Status::ERROR
}

macro_rules! missing {
    ($($function:ident)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $function() -> Status {
            refuse(stringify!($function))
        }
    )*};
}

missing! {
    hsa_agent_get_exception_policies hsa_agent_iterate_caches hsa_agent_major_extension_supported
    hsa_amd_agent_set_async_scratch_limit hsa_amd_async_function hsa_amd_coherency_get_type
    hsa_amd_coherency_set_type hsa_amd_deregister_deallocation_callback hsa_amd_enable_logging
    hsa_amd_image_create hsa_amd_image_get_info_max_dim hsa_amd_interop_map_buffer
    hsa_amd_interop_unmap_buffer hsa_amd_ipc_memory_attach hsa_amd_ipc_memory_create
    hsa_amd_ipc_memory_detach hsa_amd_ipc_signal_attach hsa_amd_ipc_signal_create
    hsa_amd_memory_migrate hsa_amd_memory_pool_can_migrate hsa_amd_pointer_info_set_userdata
    hsa_amd_portable_close_dmabuf hsa_amd_portable_export_dmabuf
    hsa_amd_profiling_convert_tick_to_system_domain hsa_amd_queue_cu_get_mask
    hsa_amd_queue_cu_set_mask hsa_amd_queue_get_info hsa_amd_register_deallocation_callback
    hsa_amd_spm_acquire hsa_amd_spm_release hsa_amd_spm_set_dest_buffer hsa_amd_svm_attributes_get
    hsa_amd_svm_attributes_set hsa_amd_svm_prefetch_async hsa_amd_vmem_address_free
    hsa_amd_vmem_address_reserve hsa_amd_vmem_address_reserve_align
    hsa_amd_vmem_export_shareable_handle hsa_amd_vmem_get_access
    hsa_amd_vmem_get_alloc_properties_from_handle hsa_amd_vmem_handle_create
    hsa_amd_vmem_handle_release hsa_amd_vmem_import_shareable_handle hsa_amd_vmem_map
    hsa_amd_vmem_retain_alloc_handle hsa_amd_vmem_set_access hsa_amd_vmem_unmap hsa_cache_get_info
    hsa_code_object_get_info hsa_code_object_get_symbol hsa_code_object_get_symbol_from_name
    hsa_code_object_iterate_symbols hsa_code_object_reader_create_from_file
    hsa_code_object_serialize hsa_code_symbol_get_info hsa_executable_agent_global_variable_define
    hsa_executable_get_info hsa_executable_global_variable_define
    hsa_executable_iterate_agent_symbols hsa_executable_iterate_program_symbols
    hsa_executable_load_program_code_object hsa_executable_readonly_variable_define
    hsa_executable_validate_alt hsa_ext_image_clear hsa_ext_image_copy hsa_ext_image_create
    hsa_ext_image_create_with_layout hsa_ext_image_data_get_info
    hsa_ext_image_data_get_info_with_layout hsa_ext_image_destroy hsa_ext_image_export
    hsa_ext_image_get_capability hsa_ext_image_get_capability_with_layout hsa_ext_image_import
    hsa_ext_sampler_create hsa_ext_sampler_destroy hsa_extension_get_name hsa_isa_compatible
    hsa_isa_from_name hsa_isa_get_exception_policies hsa_isa_get_info hsa_isa_get_round_method
    hsa_isa_iterate_wavefronts hsa_memory_deregister hsa_memory_register hsa_queue_inactivate
    hsa_signal_group_create hsa_signal_group_destroy hsa_signal_group_wait_any_relaxed
    hsa_signal_group_wait_any_scacquire hsa_soft_queue_create hsa_system_get_extension_table
    hsa_system_major_extension_supported hsa_ven_amd_pcs_create hsa_ven_amd_pcs_create_from_id
    hsa_ven_amd_pcs_destroy hsa_ven_amd_pcs_flush hsa_ven_amd_pcs_iterate_configuration
    hsa_ven_amd_pcs_start hsa_ven_amd_pcs_stop hsa_wavefront_get_info
}
