@import dev.hindsight.console.*
@param Frame frame
@param java.time.Instant time
@if(time == null)—@else<time>${frame.words().toSecond(time)}<small>${frame.words().afterSecond(time)}</small></time>@endif