//! Lists, page by page.

use std::collections::HashSet;

use futures::{StreamExt, TryStreamExt, stream};
use http::StatusCode;
use http::header::{ACCEPT, HeaderValue};
use kube::api::ListParams;
use serde::Deserialize;
use serde_json::Value;

use super::{KubeCluster, collection_of, refusal};
use crate::cluster::{ApiError, Query, Result, pod_outline};

const PAGE_SIZE: u32 = 500;
/// Kubernetes is built for 150,000 pods. A list far beyond that comes from a server that never ends it.
const MOST_PAGES: usize = 2000;
const MOST_OBJECTS: usize = 1_000_000;
/// In a row. etcd compacts minutes apart, so a token that replaces an expired one is good.
const MOST_EXPIRED_TOKENS: usize = 5;
/// How many pods of a page are read whole at once.
const WHOLE_AT_ONCE: usize = 16;

enum Page {
    Json(Vec<u8>),
    Outlines(pod_outline::Page),
}

impl KubeCluster {
    async fn page(
        &self,
        list: &kube::core::Request,
        mut params: ListParams,
        mut is_outline: bool,
    ) -> Result<(Page, Bookmark)> {
        #[derive(Default, Deserialize)]
        struct Envelope {
            metadata: Bookmark,
        }
        let mut expired = 0;
        while expired < MOST_EXPIRED_TOKENS {
            let mut request = list.list(&params)?;
            if is_outline {
                request.headers_mut().insert(ACCEPT, HeaderValue::from_static(pod_outline::MEDIA_TYPES));
            }
            let (head, body) = self.exchange(&request).await?;
            if is_outline && pod_outline::is_protobuf(&body) {
                if let Some(page) = head.status.is_success().then(|| pod_outline::Page::decode(&body)).flatten() {
                    let bookmark = Bookmark::deserialize(page.metadata()).map_err(|_| malformed(list))?;
                    return Ok((Page::Outlines(page), bookmark));
                }
                // A refusal, or a string that is not UTF-8. The server puts either into JSON.
                is_outline = false;
                continue;
            }
            let bookmark = serde_json::from_slice::<Envelope>(&body).unwrap_or_default().metadata;
            match bookmark.next() {
                _ if head.status.is_success() => return Ok((Page::Json(body), bookmark)),
                // A token expires with etcd's compaction. The refusal has one that goes on from the same key, in newer data.
                Some(next) if head.status == StatusCode::GONE && params.continue_token.as_deref() != Some(next) => {
                    (params, expired) = (params.continue_token(next), expired + 1)
                }
                _ => return Err(refusal(&head, &body)),
            }
        }
        Err(endless(&list.url_path, format!("{MOST_EXPIRED_TOKENS} continue tokens in a row had expired")))
    }

    async fn objects(&self, list: &kube::core::Request, page: Page) -> Result<Vec<Value>> {
        let items = tokio::task::spawn_blocking(move || match page {
            Page::Json(body) => items_of(&body).map(|items| Vec::from_iter(items.into_iter().map(Ok))),
            Page::Outlines(page) => Some(page.items().collect()),
        });
        let whole = async |item: pod_outline::Item| match item {
            Ok(object) => Ok(Some(object)),
            // As a list, so that an audit needs no other verb.
            Err(pod) => {
                let request =
                    collection_of(&pod).list(&ListParams::default().fields(&format!("metadata.name={}", pod.name)))?;
                Ok::<_, ApiError>(items_of(&self.send(request).await?).ok_or_else(|| malformed(list))?.pop())
            }
        };
        let items = items.await.ok().flatten().ok_or_else(|| malformed(list))?;
        let objects: Vec<_> = stream::iter(items).map(whole).buffered(WHOLE_AT_ONCE).try_collect().await?;
        Ok(objects.into_iter().flatten().collect())
    }

    /// The server makes the next page while this one is read.
    pub(super) async fn pages(
        &self,
        list: &kube::core::Request,
        query: &Query,
        each: &mut dyn FnMut(Value) -> Result<()>,
    ) -> Result<String> {
        let (base, params) = (&list.url_path, ListParams::default().labels(&query.labels).fields(&query.fields));
        let (mut firsts, mut count) = (HashSet::new(), 0);
        let mut take = |items: Vec<Value>| {
            // A list is in the order of its keys, so it has no object twice.
            let first = items.first().map(|item| &item["metadata"]).filter(|first| first["name"].is_string());
            if first.is_some_and(|first| !firsts.insert(format!("{}/{}", first["namespace"], first["name"]))) {
                return Err(endless(base, "the server sends the same page again".into()));
            }
            count += items.len();
            if count > MOST_OBJECTS {
                return Err(endless(base, format!("it has more than {MOST_OBJECTS} objects")));
            }
            items.into_iter().try_for_each(&mut *each)
        };
        // The watch cache has no pages.
        let first = if query.is_cached { params.clone().match_any() } else { params.clone().limit(PAGE_SIZE) };
        let (mut page, mut bookmark) = self.page(list, first, query.is_outline).await?;
        for _ in 0..MOST_PAGES {
            let read = async { take(self.objects(list, page).await?) };
            let Some(token) = bookmark.next() else {
                return read.await.map(|()| bookmark.resource_version.unwrap_or_default());
            };
            let next = self.page(list, params.clone().limit(PAGE_SIZE).continue_token(token), query.is_outline);
            ((page, bookmark), ()) = tokio::try_join!(next, read)?;
        }
        Err(endless(base, format!("it has more than {MOST_PAGES} pages")))
    }
}

fn malformed(list: &kube::core::Request) -> ApiError {
    ApiError::Malformed(format!("the list {}", list.url_path))
}

/// A list's metadata.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Bookmark {
    r#continue: Option<String>,
    resource_version: Option<String>,
}

impl Bookmark {
    fn next(&self) -> Option<&str> {
        self.r#continue.as_deref().filter(|token| !token.is_empty())
    }
}

fn endless(path: &str, sign: String) -> ApiError {
    ApiError::Endless { list: path.into(), sign }
}

fn items_of(page: &[u8]) -> Option<Vec<Value>> {
    let mut page: Value = serde_json::from_slice(page).ok()?;
    let mut items = match page.get_mut("items")?.take() {
        Value::Array(items) => items,
        Value::Null => Vec::new(),
        _ => return None,
    };
    // What a budget selects depends on it, and items do not say.
    for item in items.iter_mut().filter_map(Value::as_object_mut) {
        item.insert("apiVersion".into(), page["apiVersion"].clone());
    }
    Some(items)
}
