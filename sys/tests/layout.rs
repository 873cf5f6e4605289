//! The committed bindings agree with this machine's C compiler and rdma-core, whatever its
//! architecture and version. Needs `cc`, librdmacm-dev and libfabric-dev.

use std::mem::offset_of;
use std::process::Command;

use ironrail_sys::*;

macro_rules! offsets {
    ($($type:ident $($member:ident).+),* $(,)?) => {
        [$((
            concat!("offsetof(struct ", stringify!($type), ", ", stringify!($($member).+), ")"),
            offset_of!($type, $($member).+),
        )),*]
    };
}

macro_rules! sizes {
    ($($type:ident),*) => {
        [$((concat!("sizeof(struct ", stringify!($type), ")"), size_of::<$type>())),*]
    };
}

#[test]
fn layouts_match_the_c_compiler() {
    let offsets = offsets![
        ibv_context ops.poll_cq, ibv_context ops.post_send, ibv_context ops.post_srq_recv,
        ibv_context async_fd, ibv_context abi_compat, ibv_qp qp_num, ibv_qp events_completed,
        ibv_cq cqe, ibv_mr rkey, ibv_wc qp_num, ibv_send_wr wr.atomic.rkey,
        ibv_port_attr link_layer, ibv_qp_attr rnr_retry, ibv_device transport_type,
        rdma_cm_id context, rdma_cm_event param.conn.qp_num,
    ];
    let sizes = sizes![
        ibv_wc,
        ibv_sge,
        ibv_send_wr,
        ibv_recv_wr,
        ibv_device_attr,
        ibv_qp_attr,
        ibv_qp_init_attr,
        ibv_srq_init_attr,
        ibv_ah_attr,
        ibv_async_event
    ];
    assert_in_c("#include <rdma/rdma_cma.h>\n", &[&offsets[..], &sizes].concat());
}

#[test]
fn libfabric_layouts_match_the_c_compiler() {
    use fabric::*;
    let offsets = offsets![
        fi_info fabric_attr, fi_tx_attr size, fi_rx_attr size, fi_ep_attr mem_tag_format,
        fi_domain_attr mr_mode, fi_fabric_attr prov_name, fi_cq_err_entry err_data_size,
        fi_cq_attr wait_obj, fi_av_attr count, fid_ep tagged, fi_ops_tagged send, fi_ops_cq readerr,
    ];
    let sizes = sizes![fi_context2, fi_cq_msg_entry];
    assert_in_c("#include <rdma/fi_tagged.h>\n", &[&offsets[..], &sizes].concat());
}

fn assert_in_c(includes: &str, facts: &[(&str, usize)]) {
    let mut source = String::from(includes);
    for (expression, value) in facts {
        source += &format!("_Static_assert({expression} == {value}, \"{expression}\");\n");
    }
    let file = tempfile::Builder::new().suffix(".c").tempfile().unwrap();
    std::fs::write(&file, source).unwrap();
    let output = Command::new("cc").arg("-fsyntax-only").arg(file.path()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

#[test]
fn every_function_exists_at_its_version() {
    RdmaCmLibrary::load().unwrap();
    let library = Library::load().unwrap();
    assert!(library.ibv_query_qp_data_in_order.is_some());
    // SAFETY: the function takes any state and returns a static string.
    let name = unsafe { std::ffi::CStr::from_ptr((library.ibv_port_state_str)(IBV_PORT_ACTIVE)) };
    assert_eq!(name, c"active");
}
