//! `#[ironrail::test]`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::parse::Parser;
use syn::{Error, Expr, ItemFn, parse_quote};

pub(crate) fn expand(options: TokenStream, mut function: ItemFn) -> syn::Result<TokenStream> {
    let (mut ranks, mut timeout): (Expr, Expr) = (parse_quote!(2), parse_quote!(120));
    let parser = syn::meta::parser(|option| {
        let place = match option.path.get_ident() {
            Some(name) if name == "ranks" => &mut ranks,
            Some(name) if name == "timeout" => &mut timeout,
            _ => return Err(option.error("the options are `ranks` and `timeout`")),
        };
        *place = option.value()?.parse()?;
        Ok(())
    });
    parser.parse2(options)?;
    if function.sig.inputs.len() != 1 || function.sig.asyncness.is_some() {
        let why = "a test takes one argument, `mpi: &ironrail::Mpi`, and is not async";
        return Err(Error::new_spanned(&function.sig, why));
    }
    if !matches!(ranks, Expr::Array(_)) {
        ranks = parse_quote!([#ranks]);
    }
    let (attributes, name) = (std::mem::take(&mut function.attrs), function.sig.ident.clone());
    Ok(quote! {
        #[::core::prelude::v1::test]
        #(#attributes)*
        fn #name() {
            #function
            let path = ::core::concat!(::core::module_path!(), "::", ::core::stringify!(#name));
            ::ironrail::macro_support::run_test(path, &#ranks, #timeout, |mpi| #name(mpi));
        }
    })
}
