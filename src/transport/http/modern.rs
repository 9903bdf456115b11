//! One request to a modern server: a POST whose response is JSON or a stream. Closing the stream cancels the request.

use tokio::task::spawn_local;

use super::link::Link;
use super::outgoing::Outgoing;
use crate::protocol::Fate;
use crate::protocol::message::Message;
use crate::protocol::request::Request;
use crate::transport::exchange::{Attempt, Exchange, Sink};

pub async fn exchange(
    link: &Link,
    request: &Request,
    sink: Option<&Sink>,
    mut on_acknowledged: impl FnMut(),
) -> Attempt {
    let permit = link.limit.permit_for(request, &link.context).await;
    let id = link.context.next_id();
    let outgoing = Outgoing::modern(request, id, &link.context.settings.identity);
    let mut response = Box::pin(link.open(outgoing.map_err(|error| error.with_fate(Fate::NotSent))?, permit)).await?;

    let (mut exchange, mut ending) = (Exchange::new(id, request, sink), None);
    let expects = exchange.expects;
    while ending.is_none() && !response.has_ended() && !response.names_endpoint() {
        let deliver = &mut |message: Message<'_>| {
            if ending.is_none() {
                if matches!(message, Message::Acknowledged { .. }) {
                    on_acknowledged();
                }
                ending = exchange.receive(message);
            }
        };
        if let Err(failure) = response.read(&|answered| expects.filter(|_| answered == id), deliver).await {
            return ending.unwrap_or(Err(failure));
        }
    }
    let result = ending.unwrap_or_else(|| Err(response.missing_result(exchange.unreadable)));
    let result = result.map_err(|failure| response.annotate(failure));
    if !response.has_ended() && (!exchange.is_listen || result.is_ok()) {
        spawn_local(async move { response.read_to_end_briefly(|_| {}).await });
    }
    result
}
