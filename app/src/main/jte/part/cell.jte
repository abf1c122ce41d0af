@import dev.hindsight.console.*
@param String value
@param Query timeline
@if(timeline != null)<a data-row href="${timeline.toString()}" title="This row's timeline">@template.part.value(value = value)</a>@else@template.part.value(value = value)@endif