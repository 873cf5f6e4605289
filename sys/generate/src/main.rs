//! Prints the bindings of `ironrail-sys` to rdma-core, or with the argument `fabric` to libfabric.
//! Run it through `scripts/bindings`.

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
    "ibv_srq_attr_mask",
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
    "ibv_modify_(qp|srq)",
    "ibv_query_(pkey|port)",
    "ibv_query_qp_data_in_order",
    "ibv_reg_mr_iova2",
    "rdma_(accept|bind_addr|connect|establish|event_str|get_src_port|init_qp_attr|listen)",
    "rdma_(ack|get)_cm_event",
    "rdma_(create|destroy)_(event_channel|id)",
    "rdma_resolve_(addr|route)",
];

const RDMA_CORE: &str = "#include <rdma/rdma_cma.h>";
const LIBFABRIC: &str =
    "#include <rdma/fi_cm.h>\n#include <rdma/fi_errno.h>\n#include <rdma/fi_tagged.h>";

const FABRIC_TYPES: &str = "fi_(context2|cq_msg_entry|info)|fid_(av|cq|domain|ep|fabric)";
/// Reached only through pointers that Ironrail never follows.
const FABRIC_OPAQUE: &str = "fi_ops_(mr|msg)|fid_(cntr|eq|mc|nic|pep|poll|stx|wait)";
const FABRIC_CONSTANTS: &str = "FI_(CONTEXT2?|ENABLE|M(AJ|IN)OR_VERSION|ORDER_SAS|RECV|SEND|TAGGED)\
    |FI_((LOCAL|REMOTE)_COMM|TRANSMIT_COMPLETE)\
    |FI_E(AGAIN|AVAIL|CANCELED|NODATA|TOOSMALL|TRUNC)|FI_MR_(ALLOCATED|ENDPOINT|PROV_KEY|VIRT_ADDR)";
const FABRIC_FUNCTIONS: &str = "fi_(dupinfo|fabric|freeinfo|getinfo|strerror|version)";

fn builder(includes: &str) -> Result<bindgen::Builder, Box<dyn Error>> {
    Ok(bindgen::builder()
        .header_contents("all.h", includes)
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

fn fabric() -> Result<(), Box<dyn Error>> {
    let types = builder(LIBFABRIC)?
        .allowlist_type(FABRIC_TYPES)
        .allowlist_var(FABRIC_CONSTANTS)
        .opaque_type(FABRIC_OPAQUE)
        .generate()?;
    let prototypes = builder(LIBFABRIC)?
        .allowlist_function(FABRIC_FUNCTIONS)
        .allowlist_recursively(false)
        .generate()?;
    println!("// Written by scripts/bindings from libfabric's headers. Do not edit.");
    println!("{types}");
    println!("pub(crate) mod prototypes {{ use super::*; {prototypes} }}");
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    if std::env::args().any(|argument| argument == "fabric") {
        return fabric();
    }
    let types = builder(RDMA_CORE)?
        .allowlist_type(TYPES.join("|"))
        .allowlist_var(CONSTANTS.join("|"))
        // Their sizes differ between architectures; `libc` has the right ones for each.
        .blocklist_type("_*pthread_.*|__atomic_wide_counter.*")
        .generate()?;
    let prototypes = builder(RDMA_CORE)?
        .allowlist_function(FUNCTIONS.join("|"))
        .allowlist_recursively(false)
        .generate()?;
    println!("// Written by scripts/bindings from rdma-core's headers. Do not edit.");
    println!("use libc::{{pthread_cond_t, pthread_mutex_t}};");
    println!("{types}");
    println!("pub(crate) mod prototypes {{ use super::*; {prototypes} }}");
    Ok(())
}
