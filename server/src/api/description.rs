//! The OpenAPI description, which aide works out from the handlers' own types.

use aide::generate::GenContext;
use aide::openapi::{Operation, ReferenceOr, Response, SecurityScheme, StatusCode};
use aide::operation::{ParamLocation, parameters_from_schema};
use aide::transform::{TransformOpenApi, TransformOperation, TransformPathItem};
use aide::{OperationInput, OperationOutput};
use schemars::JsonSchema;

use super::extract::{Body, Id, InProject, Path, Query, TaskId};
use crate::problem::{Details, PROBLEM_TYPE, Problem};

pub fn about(summary: &'static str) -> impl FnOnce(TransformOperation) -> TransformOperation {
    move |operation| operation.summary(summary)
}

pub fn whole_api(api: TransformOpenApi) -> TransformOpenApi {
    let bearer = SecurityScheme::Http {
        scheme: "bearer".into(),
        bearer_format: None,
        description: Some("From `baton token create`".into()),
        extensions: Default::default(),
    };
    api.title("Baton")
        .version(env!("CARGO_PKG_VERSION"))
        .description(
            "Times are milliseconds since the Unix epoch. Errors are RFC 9457 problem details.",
        )
        .security_scheme("token", bearer)
        .security_requirement("token")
}

/// A layer reads `{project}`, so no handler's type tells of it.
pub fn in_project(mut item: TransformPathItem) -> TransformPathItem {
    aide::generate::in_context(|context| {
        let schema = context.schema.subschema_for::<InProject>();
        let parameters = parameters_from_schema(context, schema, ParamLocation::Path);
        item.inner_mut().parameters.extend(parameters.into_iter().map(ReferenceOr::Item));
    });
    item
}

macro_rules! described_as {
    ($($ours:ident => $axums:ty),+) => {
        $(impl<T: JsonSchema> OperationInput for $ours<T> {
            fn operation_input(context: &mut GenContext, operation: &mut Operation) {
                <$axums>::operation_input(context, operation);
            }
        })+
    };
}

described_as!(Body => axum::Json<T>, Query => axum::extract::Query<T>, Path => axum::extract::Path<T>);

impl OperationInput for TaskId {
    fn operation_input(context: &mut GenContext, operation: &mut Operation) {
        Path::<Id<String>>::operation_input(context, operation);
    }
}

impl OperationOutput for Problem {
    type Inner = ();

    fn inferred_responses(
        context: &mut GenContext,
        operation: &mut Operation,
    ) -> Vec<(Option<StatusCode>, Response)> {
        let mut response =
            axum::Json::<Details>::operation_response(context, operation).unwrap_or_default();
        response.content =
            response.content.into_values().map(|media| (PROBLEM_TYPE.to_owned(), media)).collect();
        vec![(None, response)]
    }
}
