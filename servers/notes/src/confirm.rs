//! This module asks the user a yes-or-no question, using the mechanism of the client's revision.

use rmcp::handler::server::tool::InputResponses;
use rmcp::model::{
    ElicitRequest, ElicitRequestParams, ElicitResult, ElicitationAction, ElicitationSchema,
    InputRequest, InputRequiredResult,
};

use crate::server::Context;

const KEY: &str = "confirm";

/// A confirmation is the outcome of asking the user.
pub enum Confirmation {
    Given,
    Refused,
    /// Return this to the client, which asks the user and then sends the call again.
    Pending(InputRequiredResult),
}

pub async fn confirm(
    message: String,
    context: &Context,
    InputResponses(responses): InputResponses,
) -> Result<Confirmation, String> {
    let offered = context
        .client_capabilities()
        .and_then(|client| client.elicitation);
    if !offered.is_some_and(|elicitation| elicitation.supports_form()) {
        return Err("this needs the user's confirmation, and the client cannot ask".to_owned());
    }
    let question = ElicitRequestParams::FormElicitationParams {
        meta: None,
        message,
        requested_schema: ElicitationSchema::builder().required_bool(KEY).build()?,
    };

    let can_send_requests = context
        .protocol_version()
        .is_none_or(|v| v.has_initialize());
    let answer: ElicitResult = if can_send_requests {
        let asked = context.peer.create_elicitation(question).await;
        asked.map_err(|error| error.to_string())?
    } else if let Some(response) = responses.and_then(|mut all| all.remove(KEY)) {
        serde_json::from_value(response).map_err(|error| error.to_string())?
    } else {
        let request = InputRequest::Elicitation(ElicitRequest::new(question));
        let pending = InputRequiredResult::from_input_requests([(KEY.to_owned(), request)].into());
        return Ok(Confirmation::Pending(pending));
    };

    Ok(match (answer.action, answer.content) {
        (ElicitationAction::Accept, Some(form)) if form[KEY] == true => Confirmation::Given,
        _ => Confirmation::Refused,
    })
}
