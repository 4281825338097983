//! The screens whose code is downloaded when one of them is first opened. The home screen and the
//! board come with the frame.

use baton_model::Error;
use leptos::prelude::*;
use leptos::wasm_split::{SplitLoaderError, wasm_split};
use leptos_router::ChooseView;

use crate::components::LoadFailure;
use crate::screens;

macro_rules! parts {
    ($($part:ident, $draw:ident, $fetch:ident: $($screen:ident)+;)+) => {
        $(
            #[derive(Clone, Copy)]
            pub enum $part {
                $($screen,)+
            }

            #[wasm_split($draw, wasm_split_path = leptos::wasm_split, fallible, preload($fetch))]
            fn $draw(screen: $part) -> Result<AnyView, SplitLoaderError> {
                Ok(match screen {
                    $($part::$screen => screens::$screen().into_any(),)+
                })
            }

            impl ChooseView for $part {
                async fn choose(self) -> AnyView {
                    let mark = view! { <meta data-part=stringify!($part) /> };
                    ($draw(self).await.unwrap_or_else(|_| missing()), mark).into_any()
                }

                async fn preload(&self) {
                    let _ = $fetch().await;
                }
            }
        )+

        /// Fetches the code of the page that the server has rendered, which can then be hydrated.
        pub async fn fetch_shown() -> Result<(), SplitLoaderError> {
            let mark = document().query_selector("[data-part]").ok().flatten();
            match mark.and_then(|it| it.get_attribute("data-part")).as_deref() {
                $(Some(stringify!($part)) => $fetch().await,)+
                _ => Ok(()),
            }
        }
    };
}

parts! {
    Work, work, fetch_work: Task Run Packet Context Fork Compare Reviews Summary;
    Design, design, fetch_design: Teams Designer Roles Start NewRun NewTask Schedules;
    Talk, talk, fetch_talk: Feed Spawn Peers Insights;
    Upkeep, upkeep, fetch_upkeep: Settings Import Account People Machines Audit ApiDocs;
}

fn missing() -> AnyView {
    let error = Error::unavailable(
        "Baton cannot be reached, or has been updated since this tab was opened.",
    );
    view! { <LoadFailure error /> }.into_any()
}
