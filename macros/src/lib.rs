//! The macros of the `ironrail` crate, which re-exports and documents them. This crate uses no other
//! crate of Ironrail, but the code that it writes names `::ironrail`.

mod plain;
mod test;

use proc_macro::TokenStream;

/// Implements `Plain` for a struct whose fields all do.
#[proc_macro_derive(Plain)]
pub fn derive_plain(item: TokenStream) -> TokenStream {
    syn::parse(item).and_then(plain::expand).unwrap_or_else(syn::Error::into_compile_error).into()
}

/// Its options are `ranks`, a number or an array of numbers, and `timeout`, in seconds.
#[proc_macro_attribute]
pub fn test(options: TokenStream, item: TokenStream) -> TokenStream {
    let expanded = syn::parse(item).and_then(|function| test::expand(options.into(), function));
    expanded.unwrap_or_else(syn::Error::into_compile_error).into()
}
