//! Prints the bindings of `ironrail-sys`. Run it through `scripts/bindings`.

use std::error::Error;

/// The types that Ironrail uses; bindgen adds those that they contain.
const TYPES: &[&str] = &[
    "ibv_access_flags",
    "ibv_ah",
    "ibv_ah_attr",
    "ibv_async_event",
    "ibv_context",
    "ibv_device_attr",
    "ibv_fork_status",
    "ibv_gid_entry",
    "ibv_gid_type",
    "ibv_mr",
    "ibv_port_attr",
    "ibv_qp_attr",
    "ibv_qp_attr_mask",
    "ibv_qp_init_attr",
    "ibv_send_flags",
    "ibv_srq_init_attr",
    "ibv_wc_flags",
    "rdma_cm_event",
];

/// Members of anonymous enums.
const CONSTANTS: &[&str] = &["IBV_LINK_LAYER_.*"];

/// The functions that the crate looks up. Their prototypes are only compared, never linked.
const FUNCTIONS: &[&str] = &[
    "_ibv_query_gid_ex",
    "ibv_(ack|get)_async_event",
    "ibv_(alloc|dealloc)_pd",
    "ibv_(create|destroy)_(ah|comp_channel|cq|qp|srq)",
    "ibv_(get|free)_device_list",
    "ibv_(open|close|query)_device",
    "ibv_(reg|dereg)_mr",
    "ibv_(event_type|port_state|wc_status)_str",
    "ibv_ack_cq_events",
    "ibv_fork_init",
    "ibv_get_cq_event",
    "ibv_get_device_name",
    "ibv_is_fork_initialized",
    "ibv_modify_qp",
    "ibv_query_port",
    "ibv_query_qp_data_in_order",
    "rdma_(accept|bind_addr|connect|establish|event_str|get_src_port|init_qp_attr|listen)",
    "rdma_(ack|get)_cm_event",
    "rdma_(create|destroy)_(event_channel|id)",
    "rdma_resolve_(addr|route)",
];

fn builder() -> Result<bindgen::Builder, Box<dyn Error>> {
    Ok(bindgen::builder()
        .header_contents("verbs.h", "#include <rdma/rdma_cma.h>")
        // The assertions would hold one architecture's sizes. `tests/layout.rs` asks the C
        // compiler instead.
        .layout_tests(false)
        .generate_comments(false)
        .disable_header_comment()
        .prepend_enum_name(false)
        .derive_debug(false)
        .derive_default(true)
        .merge_extern_blocks(true)
        .use_core()
        .rust_target("1.85".parse()?)
        .rust_edition(bindgen::RustEdition::Edition2024))
}

fn main() -> Result<(), Box<dyn Error>> {
    let types = builder()?
        .allowlist_type(TYPES.join("|"))
        .allowlist_var(CONSTANTS.join("|"))
        // Their sizes differ between architectures; `libc` has the right ones for each.
        .blocklist_type("_*pthread_.*|__atomic_wide_counter.*")
        .generate()?;
    let prototypes = builder()?
        .allowlist_function(FUNCTIONS.join("|"))
        .allowlist_recursively(false)
        .generate()?;
    println!("// Written by scripts/bindings from rdma-core's headers. Do not edit.");
    println!("use libc::{{pthread_cond_t, pthread_mutex_t}};");
    println!("{types}");
    println!("pub(crate) mod prototypes {{ use super::*; {prototypes} }}");
    Ok(())
}
