//! `#[derive(Plain)]`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Data, DeriveInput, Error, parse_quote};

pub(crate) fn expand(mut item: DeriveInput) -> syn::Result<TokenStream> {
    let Data::Struct(data) = &item.data else {
        let why = "only a struct can be Plain, since a message may hold any bits; send an integer instead";
        return Err(Error::new_spanned(&item.ident, why));
    };
    let members: Vec<_> = data.fields.members().collect();
    let types: Vec<_> = data.fields.iter().map(|field| &field.ty).collect();
    let bounds = &mut item.generics.make_where_clause().predicates;
    bounds.extend(
        types.iter().map(|ty| -> syn::WherePredicate { parse_quote!(#ty: ::ironrail::Plain) }),
    );
    bounds.push(parse_quote!(Self: ::core::marker::Copy + ::core::marker::Send + ::core::marker::Sync + 'static));
    let (name, (parameters, arguments, bounds)) = (&item.ident, item.generics.split_for_impl());
    // Sound because any bits are valid in each field, and the datatype leaves the padding out.
    Ok(quote! {
        #[automatically_derived]
        unsafe impl #parameters ::ironrail::Plain for #name #arguments #bounds {
            const SHAPE: ::ironrail::macro_support::Shape = ::ironrail::macro_support::Shape::structure::<Self>(&[
                #((::core::mem::offset_of!(Self, #members), <#types as ::ironrail::Plain>::SHAPE)),*
            ]);

            fn describe() -> ::ironrail::datatype::Datatype {
                ::ironrail::macro_support::Shape::describe::<Self>(&[
                    #((::core::mem::offset_of!(Self, #members), <#types as ::ironrail::Plain>::describe())),*
                ])
            }
        }

        ::ironrail::scalar!([#parameters] #name #arguments, #bounds);
    })
}
