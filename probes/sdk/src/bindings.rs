//! Generated from the WIT. The other modules give these names a home.

#![allow(missing_docs)]

wit_bindgen::generate!({
    path: "wit",
    world: "probe",
    pub_export_macro: true,
    additional_derives: [PartialEq],
});
