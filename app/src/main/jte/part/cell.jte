@import dev.hindsight.console.*
@param dev.hindsight.catalog.Instance instance
@param java.util.List<dev.hindsight.history.Column> columns
@param java.util.List<String> values
@param int place
@if(columns.get(place).keyPlace() > 0)<a data-row href="${RowPage.address(instance, columns, values).toString()}" title="This row's timeline">@template.part.value(value = values.get(place))</a>@else@template.part.value(value = values.get(place))@endif