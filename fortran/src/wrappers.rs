//! The C functions behind the Fortran names. `runtime/arguments.h` and `sections.h` have what they call.

use crate::Module;
use crate::calls::{Argument, Call, Kind, has_any};

/// A function's statements before and after its call, and that call's arguments.
#[derive(Default)]
struct Body {
    before: Vec<String>,
    passed: Vec<String>,
    after: Vec<String>,
}

fn has_length(argument: &&Argument) -> bool {
    matches!(argument.kind, Kind::String | Kind::Strings(_))
}

fn signature(call: &Call, prefix: &str, buffer: &str) -> String {
    let declare = |Argument { name, kind, .. }: &Argument| match kind {
        Kind::Number(number) => format!("{number} *{name}"),
        Kind::Logical | Kind::Handle(_) | Kind::Status | Kind::Ranges => format!("int *{name}"),
        Kind::String | Kind::Strings(_) => format!("char *{name}"),
        Kind::Buffer | Kind::Place => format!("{buffer} *{name}"),
        Kind::Pointer | Kind::Procedure => format!("void *{name}"),
    };
    let lengths =
        call.arguments.iter().filter(has_length).map(|it| format!("size_t {}_len", it.name));
    let all: Vec<_> =
        call.arguments.iter().map(declare).chain(["int *ierror".into()]).chain(lengths).collect();
    format!("static void {prefix}_{}({})", call.name, all.join(", "))
}

/// How many handles an array has.
fn length_of(call: &Call, array: &str) -> &'static str {
    match array {
        "sendtypes" if call.name.contains("eighbor") => "neighbours(*comm, 1)",
        "recvtypes" if call.name.contains("eighbor") => "neighbours(*comm, 0)",
        "sendtypes" => "buffer_at(sendbuf) == MPI_IN_PLACE ? 0 : peers(*comm)",
        "recvtypes" => "peers(*comm)",
        "array_of_datatypes" => "*max_datatypes",
        _ if call.has("incount") => "*incount",
        _ => "*count",
    }
}

impl Body {
    fn add_handles(
        &mut self,
        call: &Call,
        Argument { name, is_array, is_input, .. }: &Argument,
        handle: &str,
    ) {
        let len = if *is_array { format!("{name}_count") } else { "1".into() };
        if *is_array {
            self.before.push(format!("MPI_Count {len} = {};", length_of(call, name)));
            self.before.push(format!("HANDLES({handle}, {name}, {len});"));
        } else {
            self.before
                .push(format!("MPI_{handle} {name}_c[] = {{handle_of({handle}, *{name})}};"));
        }
        self.passed.push(format!("{name}_c"));
        match call.name {
            _ if handle != "Request" => {}
            "Start" | "Startall" => {
                self.before.push(format!("if (copies) refill_copies({len}, {name});"))
            }
            "Request_free" => self.before.push(format!("if (copies) drop_copies(*{name});")),
            _ if has_any(call.name, "Wait Test Request_get_status") => {
                self.after.push(format!("if (copies) settle_copies({len}, {name}, {name}_c);"))
            }
            _ => {}
        }
        if !is_input {
            self.after.push(format!(
                "for (MPI_Count at = 0; at < {len}; at++) {name}[at] = number_of({handle}, {name}_c[at]);"
            ));
        }
        self.after.extend(is_array.then(|| format!("FREE_HANDLES({name});")));
    }

    fn add(
        &mut self,
        call: &Call,
        argument @ Argument { name, kind, is_value, is_input, .. }: &Argument,
    ) {
        let passed = match *kind {
            Kind::Handle(handle) if *is_value => {
                if call.name == "Request_get_status" {
                    let settle = "if (copies) settle_copies(1, request, &(MPI_Request){handle_of(Request, *request)});";
                    self.after.push(settle.into());
                }
                format!("handle_of({handle}, *{name})")
            }
            Kind::Handle(handle) => return self.add_handles(call, argument, handle),
            _ if *is_value => format!("*{name}"),
            Kind::String if *is_input => {
                let keeps_indent = i32::from(call.name.ends_with("_set_name") || name == "string");
                self.before.push(format!(
                    "char *{name}_c = c_string({name}, {name}_len, {keeps_indent});"
                ));
                self.after.push(format!("free({name}_c);"));
                format!("{name}_c")
            }
            Kind::String => {
                let is_found = if call.has("flag") { " && *flag" } else { "" };
                self.before.push(format!("char {name}_c[LONGEST_STRING] = \"\";"));
                self.after.push(format!(
                    "if (!code{is_found}) store_string({name}, {name}_len, {name}_c);"
                ));
                format!("{name}_c")
            }
            Kind::Buffer => format!("buffer_at({name})"),
            Kind::Place => format!("place_at({name})"),
            // Only `mpi_f08` has room for it.
            Kind::Pointer if name == "buffer_addr" => {
                self.after.push(format!("if (is_f08 && !code) name_marker({name});"));
                format!("is_f08 ? {name} : &(void *){{0}}")
            }
            Kind::Status => format!("status_at({name})"),
            Kind::Ranges | Kind::Procedure => format!("(void *){name}"),
            _ if name.ends_with("weights") => format!("weights_at({name})"),
            _ => name.clone(),
        };
        self.passed.push(passed);
        // Fortran counts requests from 1.
        if call.has("array_of_requests") && name == "index" {
            self.after.push("if (*index >= 0) ++*index;".into());
        } else if name == "array_of_indices" {
            let is_set = "!code || code == MPI_ERR_IN_STATUS";
            self.after.push(format!(
                "if ({is_set}) for (int at = 0; at < *outcount; at++) {name}[at]++;"
            ));
        }
    }
}

fn function(signature: &str, statements: &[String]) -> String {
    format!("{signature} {{\n    {}\n}}\n", statements.join("\n    "))
}

/// Converts the arguments, and calls C.
fn wrapper(call: &Call, prefix: &str) -> String {
    let mut body = Body::default();
    body.before.extend(
        call.has("buffer_addr").then(|| format!("int is_f08 = {};", i32::from(prefix == "f08"))),
    );
    call.arguments.iter().for_each(|argument| body.add(call, argument));
    let invocation = format!("int code = C({})({});", call.name, body.passed.join(", "));
    let all = [body.before, vec![invocation], body.after, vec!["give(ierror, code);".into()]];
    function(&signature(call, prefix, "void"), &all.concat())
}

/// Takes descriptors of buffers, which may have gaps, and calls the wrapper.
fn wrapper_for_sections(call: &Call) -> String {
    let invocation = |prefix: &str, buffer: &dyn Fn(&str) -> String, error: &str| {
        let pass = |Argument { name, kind, .. }: &Argument| match kind {
            Kind::Buffer => buffer(name),
            Kind::Place => format!("{name}->base"),
            _ => name.clone(),
        };
        let lengths = call.arguments.iter().filter(has_length).map(|it| format!("{}_len", it.name));
        let all: Vec<_> =
            call.arguments.iter().map(pass).chain([error.into()]).chain(lengths).collect();
        format!("{prefix}_{}({});", call.name, all.join(", "))
    };
    let direct = invocation("f", &|name| format!("{name}->base"), "ierror");
    let buffers: Vec<_> =
        call.arguments.iter().enumerate().filter(|it| it.1.kind == Kind::Buffer).collect();
    let (descriptor, is_plain, to_native) = match call.is_asynchronous() {
        true => ("struct c_descriptor", "is_plain_c", "NATIVE"),
        false => ("struct descriptor", "is_plain", ""),
    };
    let entry = signature(call, "f08", descriptor);
    let general = signature(call, "general", "struct descriptor");
    if buffers.is_empty() {
        return function(&entry, &[direct]);
    }
    let direct_if = |test: &str| {
        let tests: Vec<_> = buffers.iter().map(|it| format!("{test}({})", it.1.name)).collect();
        format!("if ({}) {{ {direct} return; }}", tests.join(" && "))
    };
    let mut all = vec![direct_if("has_no_gaps"), "int code = 0;".into()];
    for &(at, Argument { name, is_input, .. }) in &buffers {
        all.push(format!(
            "struct section {name}_s = section_of({name}, {});",
            i32::from(!is_input)
        ));
        // In these a count is of one block, or the type must be the same on both sides.
        let is_whole = !has_any(call.name, "ather catter lltoall educe can");
        if let [count @ Argument { kind: Kind::Number(number), is_value: true, .. }, datatype, ..] =
            &call.arguments[at + 1..]
            && datatype.kind == Kind::Handle("Datatype")
            && is_whole
        {
            let (count, datatype) = (&count.name, &datatype.name);
            all.push(format!("{number} {name}_one = 1;"));
            all.push(format!(
                "if (describe(&{name}_s, *{count}, *{datatype})) {count} = &{name}_one, {datatype} = &{name}_s.datatype;"
            ));
        }
        all.push(format!(
            "code = code ? code : {}(&{name}_s);",
            if call.lingers() { "refuse_copy" } else { "copy" }
        ));
    }
    all.push(format!(
        "if (!code) {}",
        invocation("f", &|name| format!("{name}_s.address"), "&code")
    ));
    let request = if call.has("request") { "code ? NULL : request" } else { "NULL" };
    let is_started = i32::from(!call.name.contains("_init"));
    all.extend(
        buffers
            .iter()
            .map(|it| format!("close_section(&{}_s, {request}, {is_started});", it.1.name)),
    );
    all.push("give(ierror, code);".into());
    // Apart, so that the usual case does not pay for its frame.
    let usual = [
        direct_if(is_plain),
        invocation("general", &|name| format!("{to_native}({name})"), "ierror"),
    ];
    function(&format!("__attribute__((noinline)) {general}"), &all) + &function(&entry, &usual)
}

/// The functions of one binding. Those of `mpi_f08` need the others before them.
pub(crate) fn of(module: Module, calls: &[Call]) -> String {
    let mut text = String::new();
    for call in calls.iter().filter(|call| module == Module::F08 || call.is_in_every_binding()) {
        let (name, symbol, suffix) = (call.name, call.name.to_lowercase(), call.suffix());
        if call.is_in_every_binding() == (module == Module::Mpi) {
            // The compiler then checks what is written by hand against the interfaces.
            text += &if call.is_by_hand {
                signature(call, "f", "void") + ";\n"
            } else if call.is_large() && call.has("buffer_addr") {
                String::new()
            } else {
                wrapper(call, "f")
            };
        }
        if module == Module::Mpi {
            text += &format!("EXPORT({symbol}, f_{name});\n");
            if name.ends_with("_init") && call.has("comm") && !call.has("tag") {
                text += &format!("PERSISTENT_COLLECTIVE({symbol}, f_{name});\n");
            }
            continue;
        }
        let own = match call.has_buffers() {
            true => Some(wrapper_for_sections(call)),
            false => call.has("buffer_addr").then(|| wrapper(call, "f08")),
        };
        let prefix = if own.is_some() { "f08" } else { "f" };
        text += &own.unwrap_or_default();
        text += &match call.is_asynchronous() {
            true => format!("EXPORT_BOUND({name}{suffix}, f08_{name});\n"),
            false => format!("EXPORT({symbol}{suffix}, {prefix}_{name});\n"),
        };
    }
    text
}
